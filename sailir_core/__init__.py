"""SAILIR reduces Feynman loop integrals to master integrals. The public interface is `sailir_core.api`."""
