"""DirectLiNGAM."""
