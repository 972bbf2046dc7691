"""Other detectors. Each supplies boxes and names, and the checkpoint's backbone describes them."""
