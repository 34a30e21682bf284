"""How a sound reaches an ear: through barriers, or round them through the air."""
