"""Running a program under a pty and keeping every byte."""
