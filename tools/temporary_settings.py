"""Isolates tests and scripts from the user's Orange settings."""

import atexit
import os
import shutil
import tempfile

from AnyQt.QtCore import QSettings
from orangewidget.settings import set_widget_settings_dir_components

_OFFLINE_SETTINGS = {
    "startup/check-updates": False,
    "notifications/check-notifications": False,
    "reporting/send-statistics": False,
    "reporting/permission-requested": True,
}


def use_temporary_settings() -> None:
    """Store Orange's settings in a temporary directory.

    Call this before importing any widget, because the import reads the stored defaults.
    """
    directory = tempfile.mkdtemp(prefix="orange-settings-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    os.environ.update(XDG_DATA_HOME=directory, XDG_CONFIG_HOME=directory)
    set_widget_settings_dir_components(directory, "scratch")
    ini, user = QSettings.Format.IniFormat, QSettings.Scope.UserScope
    QSettings.setDefaultFormat(ini)
    QSettings.setPath(ini, user, directory)
    settings = QSettings(ini, user, "biolab.si", "Orange")
    for key, value in _OFFLINE_SETTINGS.items():
        settings.setValue(key, value)
    settings.sync()
