"""Photos and GQA files to scene graphs, and drawings of them."""
