NAME = "naïve"
