"""R2D2 (Hildebrandt et al. 2020): two agents argue about a triple with paths, before a judge."""
