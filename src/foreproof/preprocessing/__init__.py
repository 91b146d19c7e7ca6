"""Imputation, outliers, transforms, regressors, holidays and seasonal adjustment."""
