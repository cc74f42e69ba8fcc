"""Every reader refuses a file above its documented size limit before it parses the content."""

import gzip
import zipfile

import pytest

from orangecontrib.privacy import Hierarchy, PrivacyError, read_baskets, read_rules

READERS = [(read_baskets, 1000, 250), (read_rules, 200, 200), (Hierarchy.from_file, 100, 100)]
pytestmark = pytest.mark.parametrize("read_file, megabytes, gzip_megabytes", READERS)


@pytest.mark.parametrize("suffix", [".csv", ".dat", ".arff", ".basket", ".pmml", ".xlsx", ".xls"])
def test_size_on_disk(tmp_path, suffix, read_file, megabytes, gzip_megabytes):
    path = tmp_path / f"large{suffix}"
    with path.open("wb") as file:
        file.truncate(megabytes * 10**6 + 1)
    with pytest.raises(PrivacyError, match=f"limit of {megabytes:,} MB"):
        read_file(path)
    path.unlink()


def test_uncompressed_size_of_gzip(tmp_path, read_file, megabytes, gzip_megabytes):
    path = tmp_path / "large.csv.gz"
    path.write_bytes(gzip.compress(b"a,b\n" * 250_000) * (gzip_megabytes + 1))
    with pytest.raises(PrivacyError, match=f"limit of {gzip_megabytes} MB"):
        read_file(path)


def test_uncompressed_size_of_workbook(tmp_path, read_file, megabytes, gzip_megabytes):
    path = tmp_path / "large.xlsx"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = megabytes * 10**6 + 1
    with pytest.raises(PrivacyError, match=f"limit of {megabytes:,} MB"):
        read_file(path)
