"""The three published analyses.

In each, `study.run_study` gives the results, `summary` puts them into words and tables, and `report` adds the plots.
"""
