"""Link-layer frames: who claims to have sent them, and in which protocol."""
