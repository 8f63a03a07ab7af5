"""What a run folder holds, as one report with several views."""
