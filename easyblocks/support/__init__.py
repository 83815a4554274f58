"""What several easyblocks share, and facts about them. No easyblock lives here."""
