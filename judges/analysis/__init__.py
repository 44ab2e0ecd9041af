"""From stored reviews to figures. Each command has one module, with the type that it returns."""
