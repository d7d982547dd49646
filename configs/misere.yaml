# Misère, until neither seat can be refuted. All else is as in normal.yaml.
format: 1
variant: misere
