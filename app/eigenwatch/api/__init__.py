"""HTTP only: routes by resource, schemas, errors and access."""
