# For test-images: the images that it built, on the host's loopback.
services:
  prepare:
    image: nlq-learner
  server:
    network_mode: host
    ports: !reset []
    environment:
      NLQ_LISTEN: ${NLQ_TEST_HOST}:50051
      NLQ_HEALTH_LISTEN: ${NLQ_TEST_HOST}:50052
  learner:
    network_mode: host
    extra_hosts: ["server:${NLQ_TEST_HOST}"]
