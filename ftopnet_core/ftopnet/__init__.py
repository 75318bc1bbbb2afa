"""FTOPNet as published: encoders, fusion, decoders, discriminator and losses."""
