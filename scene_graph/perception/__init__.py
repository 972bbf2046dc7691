"""The only code that runs a vision model. Outside it, a photo is regions and chances."""
