"""What a run folder holds, as one typed report with several views.

`gather` builds the report, whose types are in `content` and `figures`. `summary` turns it into
text, `page` into HTML and `junit` into XML. `store` writes those files, and report.json.
"""
