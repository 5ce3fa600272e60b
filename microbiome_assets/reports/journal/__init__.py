"""What a journal asks for: participants, their flow, subgroups, net benefit and a checklist."""
