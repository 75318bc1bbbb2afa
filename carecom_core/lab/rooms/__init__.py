"""Rooms, table-tops and flat lays, rendered by Mitsuba with exact labels, to train placement on."""
