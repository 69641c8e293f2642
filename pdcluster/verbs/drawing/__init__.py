"""From a frame to what each picture needs. These load matplotlib, so verbs import them late."""
