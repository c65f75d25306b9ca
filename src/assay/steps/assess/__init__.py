"""What people do in a study: judge queues, settle disagreements, edit nuggets and write questions."""
