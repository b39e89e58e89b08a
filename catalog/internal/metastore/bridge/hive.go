package bridge

import (
	"context"
	"errors"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/hive"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/beltran/gohive/hive_metastore"

	"lakesql/catalog/internal/metastore"
)

const idleHiveConnections = 4

// OpenHive returns a Hive metastore's catalog. It connects on first use.
func OpenHive(_ context.Context, options metastore.Options) (*Store, error) {
	if err := metastore.CheckProperties(options.Properties, nil); err != nil {
		return nil, err
	}
	properties := iceberg.Properties{hive.URI: options.URI, hive.Warehouse: options.Warehouse}
	return newStore(options, &hiveBackEnd{properties, make(chan *hive.Catalog, idleHiveConnections)}), nil
}

// hiveBackEnd pools the library's catalogs, since each is one connection that takes one call at a time.
type hiveBackEnd struct {
	properties iceberg.Properties
	idle       chan *hive.Catalog
}

func (h *hiveBackEnd) use(ctx context.Context, work func(library) error) error {
	catalog, err := h.connection(ctx)
	if err != nil {
		return err
	}
	err = work(catalog)
	h.release(catalog, err)
	return err
}

// connection tries an idle one before it is used, since the metastore may have closed it.
func (h *hiveBackEnd) connection(ctx context.Context) (*hive.Catalog, error) {
	for {
		select {
		case catalog := <-h.idle:
			if _, err := catalog.CheckNamespaceExists(ctx, []string{"default"}); !isBroken(err) {
				return catalog, nil
			}
			_ = catalog.Close() // it is broken anyway
		default:
			return hive.NewCatalog(h.properties)
		}
	}
}

func isBroken(err error) bool {
	failure, ok := errors.AsType[thrift.TException](err)
	return ok && failure.TExceptionType() != thrift.TExceptionTypeCompiled || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (h *hiveBackEnd) release(catalog *hive.Catalog, err error) {
	if !isBroken(err) {
		select {
		case h.idle <- catalog:
			return
		default:
		}
	}
	_ = catalog.Close() // nothing waits to be sent
}

func (*hiveBackEnd) isRefusal(err error) bool {
	_, isInvalid := errors.AsType[*hive_metastore.InvalidOperationException](err)
	_, isMalformed := errors.AsType[*hive_metastore.InvalidObjectException](err)
	return isInvalid || isMalformed
}

func (h *hiveBackEnd) close() (err error) {
	for {
		select {
		case catalog := <-h.idle:
			err = errors.Join(err, catalog.Close())
		default:
			return err
		}
	}
}
