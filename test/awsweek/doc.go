// Package awsweek tests the command on a realistic stack, with the real AWS
// provider and the S3 backend, against the moto emulator. Run scripts/test-aws.
//
// The test is skipped unless TFCLOSURE_TEST_AWS is the URL of a moto server on
// loopback, which it resets. TFCLOSURE_ENGINE selects the engine.
package awsweek
