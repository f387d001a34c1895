"""`stimuli`: the spliced tokens in noise, for people and models to hear alike."""
