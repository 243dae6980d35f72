# The code samples in README.md and docs/.

.PHONY: test-samples
test: test-samples
test-samples: $(LIB) $(PY_SITE)/linked $(PY_VENV)/for-tests
	FERN_PYTHON='$(PY_RUN)' $(TEST_BUILD) ./tests/samples
