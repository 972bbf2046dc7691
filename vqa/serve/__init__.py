"""The page and the JSON API of `vqa-serve`."""
