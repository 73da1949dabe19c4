# A plant server and a learner, with TLS and a token. docs/deployment.md lists
# the variables. The results appear in docker/results/run.
name: nlq

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

services:
  prepare:
    <<: *confined
    build: &learner {context: .., dockerfile: docker/Dockerfile, target: learner}
    user: root
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    network_mode: none
    entrypoint: [sh, /prepare, "${NLQ_RUN:-run}"]
    volumes:
      - ./prepare:/prepare:ro
      - server-secrets:/secrets/server
      - client-secrets:/secrets/client
      - ${NLQ_RESULTS:-./results}:/results

  server:
    <<: *confined
    image: nlq-${NLQ_SERVER:-server}
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: ${NLQ_SERVER:-server}
    pull_policy: never
    command:
      - ${NLQ_PLANT:-cartpole.yaml}
      - --token-file=/secrets/token
      - --tls-cert=/secrets/tls.crt
      - --tls-key=/secrets/tls.key
    volumes:
      - ${NLQ_PLANTS:-../examples/plants}:/plants:ro
      - server-secrets:/secrets:ro
    tmpfs: ["/tmp:exec,mode=1777"]  # An FMU is unpacked there.
    ports: ["127.0.0.1::50051"]  # A free port for each replica.
    depends_on:
      prepare: {condition: service_completed_successfully}

  learner:
    <<: *confined
    image: nlq-learner
    build: *learner
    pull_policy: never
    command: >-
      learn dns:///server:50051 --out "${NLQ_RUN:-run}" --resume --wait 120
      --token-file /secrets/token --tls-ca /secrets/tls.crt ${NLQ_LEARN:-}
    volumes:
      - ${NLQ_RESULTS:-./results}:/results
      - client-secrets:/secrets:ro
    depends_on: [server]

volumes:
  server-secrets:
  client-secrets:
