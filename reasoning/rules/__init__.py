"""Rule mining, and the predictors that are built on chains of relations."""
