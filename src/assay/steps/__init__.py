"""The steps are the things that are done to a study, such as searching, drafting, judging and assessing."""
