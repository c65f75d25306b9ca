"""This package runs local models, calls chat servers, and shares work among Ray's workers."""
