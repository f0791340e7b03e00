# A function deployed as a container image. The model comes last, so new weights push one layer.
ARG BASE_IMAGE=public.ecr.aws/lambda/provided:al2023
FROM ${BASE_IMAGE}

ADD function.tar /var/task/
ADD layer.tar /opt/
WORKDIR /var/task
ENTRYPOINT ["/var/task/bootstrap"]
# The function keeps no connection or random state across a snapshot, so it needs no hooks.
LABEL com.amazonaws.lambda.feature.snapstart="Allow"
