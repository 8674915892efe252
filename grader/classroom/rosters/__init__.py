"""Student identity: parsing rosters and matching students."""
