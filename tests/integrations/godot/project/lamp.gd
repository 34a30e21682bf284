class_name Lamp
## A game's own class, with a name that the add-on must not want for itself.
