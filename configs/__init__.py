"""Named presets for `vqa-train --config`."""
