"""Mining, scoring, hiding and evaluation on arrays. Nothing here imports Orange or Qt."""
