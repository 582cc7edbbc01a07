"""How parameters move: starts, batch EM and the online schedules."""
