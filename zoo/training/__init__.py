"""Playing a family's phases into a run folder, and finishing with scores and exports."""
