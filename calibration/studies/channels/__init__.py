"""Which few sensors of a dense socket matter? After Ahmadizadeh, Pousett and Menon (2019)."""
