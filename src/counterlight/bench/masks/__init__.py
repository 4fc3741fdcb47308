"""Networks whose weights are masks in a two-dimensional beam: diffractive and convolutional."""
