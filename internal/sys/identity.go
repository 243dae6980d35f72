package sys

// A FileIdentity tells files apart, other than those with no inode of their own, such as eventfds.
type FileIdentity struct {
	device, inode uint64
	OnDisk        bool
}
