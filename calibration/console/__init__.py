"""The clinician's page. Each view has a module here and a script in static/."""
