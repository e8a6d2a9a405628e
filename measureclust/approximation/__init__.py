"""The paper's adapted sequences, and the tests of adaptedness for a given measure."""
