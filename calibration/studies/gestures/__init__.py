"""The feature-ranking study of Nogales and Benalcázar (2023), on Leap Motion trials."""
