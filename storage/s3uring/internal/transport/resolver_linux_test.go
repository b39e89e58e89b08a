package transport

func (u *uring) addresses() *resolver { return &u.resolver }
