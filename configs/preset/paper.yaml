# The published settings, which are the values in train.yaml, robot/ and recipe/.
