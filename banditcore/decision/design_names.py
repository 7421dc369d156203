"""The designs' names, apart from their rules so that a command's help needs no NumPy."""

DESIGNS = {
    "even": "Even split",
    "thompson": "Thompson",
    "top-two-thompson": "Top-two Thompson",
    "successive-elimination": "Successive elimination",
}
FIXED = "fixed"  # a log's own uneven split, kept as it is. Nobody asks for it by name
IN_A_SENTENCE = {
    "even": "an even split",
    "thompson": "Thompson sampling",
    "top-two-thompson": "top-two Thompson",
    "successive-elimination": "successive elimination",
    FIXED: "the same split",
}
