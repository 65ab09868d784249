"""What a family of integrals is: kinematics, lines, identities, sectors and symmetries."""
