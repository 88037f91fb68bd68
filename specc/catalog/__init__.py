"""Knowledge as data: accelerators, frameworks, images and Trainer's versions."""
