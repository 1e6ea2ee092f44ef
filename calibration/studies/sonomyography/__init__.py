"""The sonomyography study: accuracy, feature-space metrics and mixed models (Engdahl et al., 2022)."""
