#pragma once

#include <aws/s3/s3_client.h>

#include <string>

#include "storage/aws_handle.h"

namespace torchcdk {

using S3Client = AwsHandle<aws_s3_client, aws_s3_client_release>;

/// A client that signs with the keys that the environment holds or points to. It never asks the
/// instance metadata service.
/// It retries throttling, server errors and dropped connections. Throws `storage_error`.
S3Client make_s3_client(const std::string& region, bool secure);

}  // namespace torchcdk
